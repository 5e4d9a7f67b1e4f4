"""Every reader has a sample here, with figures that were counted from its rows."""

from dataclasses import dataclass, field

import pytest

import coursemine as cm
from coursemine.sources.readers import READERS, Reader
from tests.sources import samples
from tests.travelling import botany
from tests.typed import STUDENTS, Log, marks, use


@dataclass
class Sample:
    # By file name: its text, or a function that writes it to a path.
    files: dict
    students: int
    # By action and activity: how many students did it.
    uses: dict = field(default_factory=dict)
    # By item: how many students have a mark, and their mean.
    marks: dict = field(default_factory=dict)

    def read(self, folder):
        folder.mkdir()
        for name, content in self.files.items():
            if callable(content):
                content(folder / name)
            else:
                (folder / name).write_text(content, encoding="utf-8")
        return cm.read(*(folder / name for name in self.files), min_group=1)


GRADEBOOK = """\
First name,Last name,Email address,Quiz: Ex1 (Real),Exam (Real),Last downloaded from this course
Zoë,Brandt,zoe@uni.example,7.50,41.00,1745000000
Émile,Roy,emile@uni.example,0.00,-,1745000000
Ada,Okafor,ada@uni.example,-,52.00,1745000000
"""

PARTICIPANTS = """\
First name,Last name,Email address,Groups
Zoë,Brandt,zoe@uni.example,A
Émile,Roy,emile@uni.example,A
Ada,Okafor,ada@uni.example,B
"""

QUIZ_RESULTS = """\
Last name,First name,Email address,Status,Started,Completed,Duration,Grade/10.00
Brandt,Zoë,zoe@uni.example,Finished,13 March 2025 10:00 AM,13 March 2025 10:05 AM,5 mins,4.00
Brandt,Zoë,zoe@uni.example,Finished,14 March 2025 10:00 AM,14 March 2025 10:05 AM,5 mins,8.00
Roy,Émile,emile@uni.example,Finished,13 March 2025 11:00 AM,13 March 2025 11:09 AM,9 mins,5.00
Okafor,Ada,ada@uni.example,In progress,15 March 2025 9:00 AM,-,-,-
Overall average,,,,,,,5.67
"""

WORKSHEET = """\
Identifier,Full name,Email address,Status,Grade,Maximum Grade,Grade can be changed,\
Last modified (submission),Last modified (grade)
Participant 11,Zoë Brandt,zoe@uni.example,Submitted for grading - Graded,7.00,10.00,Yes,\
"Thursday, 13 March 2025, 10:00 AM","Friday, 14 March 2025, 9:00 AM"
Participant 12,Émile Roy,emile@uni.example,Submitted for grading,,10.00,Yes,\
"Thursday, 13 March 2025, 2:30 PM",-
Participant 13,Ada Okafor,ada@uni.example,No submission,,10.00,Yes,-,-
"""

COMPLETION = """\
,Email address,Notes,,Essay,
Zoë Brandt,zoe@uni.example,Completed,2025-03-13 10:00:00,Completed,2025-03-14 10:00:00
Émile Roy,emile@uni.example,Completed,2025-03-15 10:00:00,Not completed,
Ada Okafor,ada@uni.example,Not completed,,Not completed,
"""

_VIEW = "resource view (https://lms.example.edu/mod/resource/view.php?id={})"
LEGACY_LOG = f"""\
Course,Time,IP address,User full name,Action,Information
Cells,2012 March 14 10:20,192.0.2.1,Zoë Brandt,{_VIEW.format(2)},Slides
Cells,2012 March 13 10:10,192.0.2.2,Émile Roy,{_VIEW.format(1)},Notes
Cells,2012 March 13 10:05,192.0.2.1,Zoë Brandt,{_VIEW.format(1)},Notes
Cells,2012 March 13 10:00,192.0.2.1,Zoë Brandt,{_VIEW.format(1)},Notes
"""

LOG_TABLE = r"""id,eventname,edulevel,contextlevel,contextinstanceid,userid,courseid,timecreated
1,\mod_resource\event\course_module_viewed,2,70,71,11,9,1741860000
2,\mod_resource\event\course_module_viewed,2,70,71,11,9,1741860060
3,\mod_resource\event\course_module_viewed,2,70,71,12,9,1741860120
4,\core\event\course_viewed,2,50,9,13,9,1741860180
"""

FORUM_EXPORT = """\
id,discussion,parent,userid,created,modified,subject,message
1,1,0,11,1741860000,1741860000,Leaves,Why are they green?
"""

QUIZ_STATISTICS = """\
Q#,Question type,Question name,Attempts,Facility index,Standard deviation,Random guess score
1,Multiple choice,Leaves,3,66.67%,57.74%,25.00%
"""

CANVAS_QUIZ = """\
name,id,sis_id,section,submitted,attempt,17: What is a cell?,10.0,n correct,n incorrect,score
Zoë Brandt,11,S041,A,2024-04-04 10:15:00 UTC,2,A unit,8.0,1,0,8.0
Zoë Brandt,11,S041,A,2024-04-03 10:15:00 UTC,1,A room,2.0,0,1,2.0
Émile Roy,12,S042,A,2024-04-03 11:15:00 UTC,1,A unit,5.0,1,0,5.0
"""

GRADESCOPE = """\
First Name,Last Name,SID,Email,Lab,Lab - Max Points,Exam,Exam - Max Points
Zoë,Brandt,41,zoe@uni.example,7.5,10,41,60
Émile,Roy,42,emile@uni.example,0,10,,60
unidentified,student,,,,10,12,60
"""

CANVAS_DATA = {
    "assignments.csv": """\
meta.ts,key.id,value.title,value.context_id,value.grading_type,value.submission_types
2024-05-01T00:00:00Z,1,Essay,7,points,online_upload
""",
    "submissions.csv": """\
meta.ts,key.id,value.assignment_id,value.user_id,value.course_id,value.workflow_state,\
value.score,value.submitted_at
2024-05-01T00:00:00Z,1,1,11,7,graded,7,2024-04-03T08:15:00Z
2024-05-01T00:00:00Z,2,1,12,7,submitted,,2024-04-04T08:15:00Z
2024-05-01T00:00:00Z,3,1,13,7,graded,0,
""",
}

BRIGHTSPACE_DATA = {
    "objects.csv": """\
ContentObjectId,OrgUnitId,Title,ContentObjectType
1,7,Notes,Topic
2,7,Slides,Topic
""",
    "progress.csv": """\
ContentObjectId,UserId,NumRealVisits,LastVisited,CompletedDate,Version
1,11,3,2024-04-03T08:15:00.000Z,2024-04-03T08:15:00.000Z,1
1,12,1,2024-04-04T08:15:00.000Z,,2
2,11,1,2024-04-05T08:15:00.000Z,,3
""",
}

OULAD = {
    "studentInfo.csv": """\
code_module,code_presentation,id_student,final_result
ZZZ,2030J,1,Pass
ZZZ,2030J,2,Fail
ZZZ,2030J,3,Pass
""",
    "vle.csv": "id_site,code_module,code_presentation,activity_type\n5,ZZZ,2030J,resource\n",
    "studentVle.csv": """\
code_module,code_presentation,id_student,id_site,date,sum_click
ZZZ,2030J,1,5,0,4
ZZZ,2030J,1,5,3,1
ZZZ,2030J,2,5,-2,2
""",
    "assessments.csv": """\
code_module,code_presentation,id_assessment,assessment_type,date
ZZZ,2030J,8,TMA,20
""",
    "studentAssessment.csv": """\
id_assessment,id_student,date_submitted,is_banked,score
8,1,18,0,80
8,2,21,0,35
""",
}

_MOODLE_MARKS = {"Ex1": (2, 3.75), "Exam": (2, 46.5)}
SAMPLES = {
    "moodle backup": Sample(
        {"botany.mbz": botany.write_backup},
        11,
        {"viewed": {"Notes": 9}, "attempted": {"Leaf test": 8}, "submitted": {"Essay": 6}},
        {"Leaf test": (8, 6), "Exam": (10, 62.5)},
    ),
    "moodle log": Sample(
        {"log.csv": Log(STUDENTS[:8]).view("resource", STUDENTS[:7]).submit(STUDENTS[:5]).save},
        8,
        {"viewed": {"Notes": 7}, "submitted": {"Essay": 5}},
    ),
    "moodle log table": Sample({"log.csv": LOG_TABLE}, 3, {"viewed": {"file 71": 2}}),
    "moodle legacy log": Sample({"log.csv": LEGACY_LOG}, 2, {"viewed": {"Notes": 2, "Slides": 1}}),
    "moodle gradebook": Sample({"grades.csv": GRADEBOOK}, 3, marks=_MOODLE_MARKS),
    "moodle forum export": Sample({"Help.csv": FORUM_EXPORT}, 1, {"posted": {"Help": 1}}),
    "moodle quiz statistics": Sample(
        {"grades.csv": GRADEBOOK, "statistics.csv": QUIZ_STATISTICS}, 3, marks=_MOODLE_MARKS
    ),
    "moodle participants": Sample({"courseid_9_participants.csv": PARTICIPANTS}, 3),
    "moodle quiz results": Sample(
        {"CELLS-Ex1-grades.csv": QUIZ_RESULTS},
        3,
        {"attempted": {"Ex1": 3}, "submitted": {"Ex1": 2}},
        {"Ex1": (2, 6.5)},
    ),
    "moodle worksheet": Sample(
        {"Grades-CELLS-Essay-412.csv": WORKSHEET}, 3, {"submitted": {"Essay": 2}}, {"Essay": (1, 7)}
    ),
    "moodle completion": Sample(
        {"progress.csv": COMPLETION}, 3, {"completed": {"Notes": 2, "Essay": 1}}
    ),
    "canvas gradebook": Sample(
        {"t.csv": samples.CANVAS_GRADEBOOK}, 3, marks={"Übung (1)": (2, 3.75), "Q & A": (2, 17.5)}
    ),
    "canvas activity": Sample(
        {"t.csv": samples.CANVAS_ACTIVITY}, 2, {"viewed": {"Übung (1)": 2, "Q & A": 1}}
    ),
    "canvas student analysis": Sample(
        {"Ex1 Quiz Student Analysis Report.csv": CANVAS_QUIZ},
        2,
        {"attempted": {"Ex1": 2}},
        {"Ex1": (2, 6.5)},
    ),
    "canvas data 2": Sample(CANVAS_DATA, 3, {"submitted": {"Essay": 2}}, {"Essay": (2, 3.5)}),
    "gradescope": Sample({"t.csv": GRADESCOPE}, 2, marks={"Lab": (2, 3.75), "Exam": (1, 41)}),
    # Émile is not available, and Teo is a preview.
    "blackboard": Sample({"t.csv": samples.BLACKBOARD}, 1, marks={"Übung [1]": (1, 7.5)}),
    "brightspace gradebook": Sample({"t.csv": samples.BRIGHTSPACE}, 2, marks={"Übung": (2, 3.75)}),
    "brightspace data sets": Sample(
        BRIGHTSPACE_DATA, 2, {"viewed": {"Notes": 2, "Slides": 1}, "completed": {"Notes": 1}}
    ),
    "oulad": Sample(OULAD, 3, {"viewed": {"resource 5": 2}}, {"TMA 8": (2, 57.5)}),
    "xapi": Sample(
        {"t.jsonl": samples.json_lines(samples.STATEMENTS)},
        2,
        {"viewed": {"Slides": 1}, "attempted": {"Übung": 2}},
        {"Übung": (2, 8.5)},
    ),
    "caliper": Sample(
        {"t.jsonl": samples.json_lines(samples.CALIPER_EVENTS)},
        1,
        {"viewed": {"Slides": 1}, "attempted": {"Übung": 1}},
        {"Übung": (1, 7.5)},
    ),
    "open edx": Sample(
        {"t.log": samples.json_lines(samples.TRACKING_LOG)},
        2,
        {"attempted": {"Übung": 1}},
        {"Übung": (1, 2)},
    ),
    "table of students": Sample({"t.csv": samples.STUDENTS}, 5, marks={"Exam": (4, 7.1875)}),
    "table of answers": Sample(
        {"Test.csv": "id,Q1,Q2,Q3\nkey,A,B,C\ns1,A,B,D\ns2,A,C,D\n"}, 2, marks={"Test": (2, 1.5)}
    ),
    "table of events": Sample(
        {"t.csv": samples.EVENTS},
        3,
        {"viewed": {"Q & A": 2, "Slides": 1}, "attempted": {"Übung 1": 1}},
    ),
    "table of marks": Sample(
        {"t.csv": samples.MARKS}, 3, marks={"Übung 1": (2, 3.75), "Exam": (2, 46.75)}
    ),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_gives_its_figures(tmp_path, name):
    sample = SAMPLES[name]
    course = sample.read(tmp_path / "files")
    assert course.summary().population.n == sample.students
    for action, expected in sample.uses.items():
        assert expected.items() <= use(course, action).items(), action
    for item, expected in sample.marks.items():
        assert (marks(course)[item], marks(course, "mean")[item]) == pytest.approx(expected)


def test_every_reader_has_a_sample(tmp_path, monkeypatch):
    used, read = set(), Reader.read
    monkeypatch.setattr(Reader, "read", lambda one, *given: used.add(one) or read(one, *given))
    for name, sample in SAMPLES.items():
        sample.read(tmp_path / name)
    assert not set(READERS) - used, "add a sample to SAMPLES"
