"""Getting workers, and scattering work over them with checkpoints."""
