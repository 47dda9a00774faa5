"""From the tables to summaries, a report and the MLflow view."""
