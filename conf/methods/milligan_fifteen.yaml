[linkages, within_average, within_ss, within_mean_ss, k_means_variants]
