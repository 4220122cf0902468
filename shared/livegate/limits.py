"""Sizes past which input is refused. Each is well above real use."""

ID_LENGTH = 200
RECORD_BYTES = 16 * 2**20  # a raw 4K frame, or its spectrum, is 12.5 MB
PIXELS = 8192 * 6400  # a 50-megapixel phone photo
VIDEO_PIXELS = 4096 * 2304
ATTEMPT_RECORDS = 1800
ATTEMPT_SECONDS = 30.0
OPEN_ATTEMPTS = 256
OPEN_BYTES = 256 * 2**20  # what one worker may hold for its open attempts
UNSENT_BYTES = 32 * 2**20
REMEMBERED_ATTEMPTS = 100_000
MODEL_BYTES = 2**30
TEXT_FILE_BYTES = 4 * 2**20
