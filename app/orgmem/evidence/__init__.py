"""GitHub, Linear and Jira: which links they answer for, and what each of those says now."""
