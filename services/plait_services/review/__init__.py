"""The review page, and the routes that feed it. It writes through the gateway's own API."""
