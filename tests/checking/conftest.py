from importlib.util import find_spec

# These tests need the extra hf.
collect_ignore_glob = [] if find_spec("transformers") and find_spec("threadpoolctl") else ["test_*.py"]
