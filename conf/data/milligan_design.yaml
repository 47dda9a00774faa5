# Three replicates of these 36 conditions are the tradition's 108 data sets.
milligan:
  n: 50
  vary:
    clusters: [2, 3, 4, 5]
    dimensions: [4, 6, 8]
    sizes: [equal, ten_percent, sixty_percent]
