from typing import Any

from django.db import migrations

from coursemine.warehouse.storage.home import Home
from coursemine.warehouse.storage.store import Store
from coursemine.warehouse.storage.upgrade import take_settings
from coursemine.web.config import current


def move(apps: Any, _editor: object) -> None:
    """The warehouse takes each course's once, so this may be cut short and run again."""
    kept = apps.get_model("web", "CourseSettings").objects
    if rows := list(kept.values_list("course_id", "exam", "pass_marks")):
        with Store(Home.at(current().home)).change() as change:
            take_settings(change, rows)


class Migration(migrations.Migration):
    dependencies = [
        ("web", "0002_advice_for_students"),
    ]

    operations = [
        migrations.RunPython(move),
        migrations.RemoveField(model_name="coursesettings", name="exam"),
        migrations.RemoveField(model_name="coursesettings", name="pass_marks"),
    ]
