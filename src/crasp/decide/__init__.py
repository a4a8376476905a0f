"""Finding a shortest word that a machine accepts, or proving that there is none."""
