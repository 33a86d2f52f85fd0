"""What programs see: one set of results, served in this process or by a server."""
