"""The Slack door: listeners, views, and who is who."""
