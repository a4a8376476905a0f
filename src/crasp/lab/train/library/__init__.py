"""Training *library models*: GPT-2 and Llama, as the classes of Hugging Face's `transformers` build them."""
