"""What all services stand on: settings, stores, callers, jobs, events and gRPC."""
