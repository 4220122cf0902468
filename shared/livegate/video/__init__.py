"""The one decode path, face tracking and picture quality."""
