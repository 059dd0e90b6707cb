"""Gateway: the API for clients, over REST and gRPC."""
