from .pages import FOLDER, generated_pages

for name, text in generated_pages().items():
    (FOLDER / name).write_text(text, "utf-8", newline="\n")
