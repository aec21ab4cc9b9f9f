from harness.errors import InputError as InputError
