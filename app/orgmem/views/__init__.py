"""What people are shown, as words and offered actions. A door only draws it."""
