"""A script that prints a PDF's text as JSON: `python pdf_worker.py FILE MAX_BYTES_OF_MEMORY MAX_PAGES`.

PDFium can't be told to stop, and a small file can make it unpack gigabytes or crash. So it gets a process.
"""

import json
import sys
from contextlib import suppress

if __name__ == "__main__":
    import pypdfium2

    # Only Linux enforces this, and a lower limit that is set already stands.
    with suppress(ImportError, ValueError):
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[2]),) * 2)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        pdf = pypdfium2.PdfDocument(sys.argv[1])
        if len(pdf) > (most := int(sys.argv[3])):
            found: dict[str, object] = {"error": f"has more than the limit of {most:,} pages. Split it."}
        else:
            found = {"pages": [page.get_textpage().get_text_bounded() for page in pdf]}
            found |= {key: pdf.get_metadata_value(key) for key in ("Title", "CreationDate")}
    except pypdfium2.PdfiumError:
        found = {"error": "is damaged or has a password. Save it again without one."}
    print(json.dumps(found))
