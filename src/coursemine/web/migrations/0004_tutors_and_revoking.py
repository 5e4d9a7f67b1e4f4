from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("web", "0003_settings_with_the_course")]

    operations = [
        migrations.AddField("account", "times_locked", models.PositiveIntegerField(default=0)),
        migrations.AddField("account", "links_made", models.PositiveIntegerField(default=0)),
        migrations.AddField(
            "coursesettings", "tutors_see_all_names", models.BooleanField(default=False)
        ),
        migrations.AddField("token", "revoked", models.BooleanField(default=False)),
    ]
