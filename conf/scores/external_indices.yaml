[adjusted_rand, rand, morey_agresti, jaccard, fowlkes_mallows]
