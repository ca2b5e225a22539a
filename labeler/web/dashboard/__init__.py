"""The pages of charts: the dashboard, its offline report, and the studies."""
