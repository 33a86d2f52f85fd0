"""The browser console: a door that draws `views` as HTML. It needs no JavaScript to work."""
