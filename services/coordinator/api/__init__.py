"""The JSON API. Each route is also a plain function that the pages call."""
