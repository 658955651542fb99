"""MONAI Label's own `monailabel` command, as `python -m ussl_monai.apps.label.stock`."""

from ussl_monai.apps.label.install import prepare_import

if __name__ == "__main__":
    prepare_import()
    from monailabel.main import Main

    Main().run()
