"""Fast, reproducible image transforms: see `gluonaug.transforms` and `gluonaug.pipelines`."""
