"""Running a study, and the folder that holds its results."""
