[single, complete, average, weighted, centroid, median, ward, flexible]
