"""`fleet web`: the API's read model in a browser, with no rule of its own."""
