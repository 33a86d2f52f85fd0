"""The chat model, behind one interface for both of OpenAI's APIs."""
