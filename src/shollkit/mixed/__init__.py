"""The mixed-model engine. It knows nothing about neurons."""
