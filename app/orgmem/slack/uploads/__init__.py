"""Files dropped on the bot: a table is imported, and a document's facts are offered."""
