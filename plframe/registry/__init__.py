"""Finding components and presets, and turning `name:key=value` specs into objects."""
