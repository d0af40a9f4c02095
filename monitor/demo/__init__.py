"""The bundled flights data, replayed on a fast clock."""
