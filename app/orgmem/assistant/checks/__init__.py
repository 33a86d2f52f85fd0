"""What a model wrote is checked here, whole, before anyone sees it."""
