"""What an LLM, if there is one, decides: open questions between memories, and open claims."""
