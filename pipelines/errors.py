"""The errors that a user's input can cause. Each message names the cause and the remedy."""


class PipelineError(ValueError):
    """A mistake in what was asked for or handed in, as opposed to a bug."""


class ImageError(PipelineError):
    """An image cannot be read, or cannot be written as asked."""


class ConfigError(PipelineError):
    """A pipeline's config cannot be used."""


class DatasetError(PipelineError):
    """A dataset's labels cannot be read or written."""


class StorageError(PipelineError):
    """A store cannot be used at all, as when credentials have expired. No file is to blame.

    It is no `OSError` or `ImageError`, so that code which skips a bad file does not skip this.
    """
