"""Images and PDFs, made on the spot."""

import io

import pypdf
from PIL import Image
from pypdf.generic import ContentStream, DictionaryObject, NameObject


def picture(size=(40, 30), kind="png", mode="RGB", colour="red", **options):
    Image.new(mode, size, colour).save(content := io.BytesIO(), kind, **options)
    return content.getvalue()


def pdf(text):
    writer = pypdf.PdfWriter()
    page = writer.add_blank_page(200, 200)
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})
    fonts = DictionaryObject({NameObject("/F"): font})
    page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
    content = ContentStream(None, writer)
    content.set_data(f"BT /F 12 Tf ({text}) Tj ET".encode())
    page.replace_contents(content)
    writer.write(saved := io.BytesIO())
    return saved.getvalue()
