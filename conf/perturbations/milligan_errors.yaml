none:
distances_low: {use: perturbed_distances, level: low}
distances_high: {use: perturbed_distances, level: high}
noise_1: {use: noise_variables, count: 1}
noise_2: {use: noise_variables, count: 2}
outliers_20: {use: outliers, fraction: 0.2}
outliers_40: {use: outliers, fraction: 0.4}
z_scores: {use: standardize, by: z_score}
pearson: {use: metric, name: pearson}
spearman: {use: metric, name: spearman}
