// The Markdown build marks each formula with this class, and puts it between \( \) or \[ \].
for (const formula of document.querySelectorAll(".arithmatex")) renderMathInElement(formula);
