"""Using the page's controls in a browser."""

from web_profiles import PASSWORD


def unlock(page, password=PASSWORD):
    page.fill("password", password)
    page.press("Enter")
