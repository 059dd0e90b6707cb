"""The services: thin shells round the library's stages."""
