[single, complete, average, ward]
