"""How a page gets, keeps and loses its questions. `chunking/questions.py` attaches them to its chunks."""
