"""Chat models: an endpoint that the user names, what such models are asked, and how replies are read."""
