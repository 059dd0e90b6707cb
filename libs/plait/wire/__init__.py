"""What clients and servers agree on: messages, errors, and the operations that a server offers."""
