"""From words to steps and keys: the offline parser, the LLM client and keyframe strings."""
