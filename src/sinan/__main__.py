from sinan.cli.main import app

app(prog_name="sinan")
