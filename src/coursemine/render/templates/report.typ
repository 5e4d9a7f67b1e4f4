#let report = json(bytes(sys.inputs.report))
#let (dark, muted, line-colour, tint) = ("#1b5583", "#55616d", "#dde2e7", "#f0f5f9").map(rgb)

#set document(title: report.title)
#set page(paper: "a4", margin: 18mm, numbering: "1 / 1")
#set text(
  font: ("Liberation Sans", "Arial", "Helvetica", "Noto Sans", "DejaVu Sans"),
  size: 9.5pt,
  fill: rgb("#25303b"),
  lang: report.language,
)
#show heading.where(level: 1): it => block(
  width: 100%, above: 16pt, inset: (top: 9pt), stroke: (top: 1.2pt + dark), sticky: true,
  text(size: 14pt, it.body),
)
#show heading.where(level: 2): set text(size: 10.5pt)

#let chart(exhibit, ..size) = image(bytes(exhibit.svg), format: "svg", alt: exhibit.title, ..size)

#let figures(data) = {
  set text(size: 7.5pt, hyphenate: true)
  table(
    // In a wide table, long headings would otherwise squeeze the names.
    columns: data.numeric.map(numeric => if data.headings.len() < 8 { auto } else if numeric { 1fr } else { 3fr }),
    align: data.numeric.map(numeric => if numeric { right } else { left }),
    inset: (x: 4pt, y: 2.4pt),
    stroke: (bottom: 0.4pt + line-colour, rest: none),
    fill: (_, row) => if row == 0 { tint },
    table.header(..data.headings.map(strong)),
    ..data.cells.enumerate().map(((row, cells)) => cells.enumerate().map(((column, cell)) => {
      cell
      if column == data.bar_column and data.bars.at(row) != none {
        h(4pt)
        box(width: 22mm, height: 5pt, fill: tint, align(left, rect(width: data.bars.at(row) * 100%, height: 5pt, fill: dark)))
      }
    })).flatten(),
  )
  if data.note != none { text(fill: muted, data.note) }
}

#let finding(exhibit) = block(
  breakable: false, spacing: 6pt, inset: 7pt, stroke: (left: 2.5pt + dark, rest: 0.5pt + line-colour),
  {
    heading(level: 2, exhibit.title)
    set text(size: 8.8pt)
    set par(leading: 0.55em)
    block(spacing: 6pt, grid(
      columns: (1fr, 48mm), gutter: 4mm, align: horizon,
      exhibit.sentence, if exhibit.svg != none { chart(exhibit, width: 100%) },
    ))
    block(above: 6pt, width: 100%, fill: tint, inset: 4pt)[*#report.to_try:* #exhibit.action]
  },
)

#let point(exhibit) = {
  block(breakable: false, above: 16pt, sticky: exhibit.svg == none and exhibit.table != none, {
    heading(level: 2, exhibit.title)
    par(exhibit.sentence)
    if exhibit.svg != none {
      layout(room => chart(exhibit, width: calc.min(room.width, measure(chart(exhibit)).width * 0.8)))
    }
  })
  if exhibit.table != none { figures(exhibit.table) }
  for (term, meaning) in exhibit.terms {
    block(inset: (left: 7pt), stroke: (left: 1.5pt + line-colour), text(size: 8pt, fill: muted)[*#term:* #meaning])
  }
}

#text(fill: dark, weight: "bold", size: 8.5pt, upper(report.kicker))
#block(above: 8pt, text(size: 20pt, weight: "bold", report.title))
#text(fill: muted, report.subtitle)

#if report.headline != none {
  block(width: 100%, fill: rgb("#fcebe9"), inset: 9pt, stroke: (left: 2.5pt + rgb("#a3261b")), text(size: 11pt, weight: "bold", report.headline))
}

#grid(
  columns: (1fr,) * calc.max(report.figures.len(), 1), gutter: 3mm,
  ..report.figures.map(((figure, caption)) => block(width: 100%, fill: tint, inset: 6pt, radius: 4pt)[
    #text(size: 13pt, weight: "bold", fill: dark, figure) \ #text(size: 8.5pt, fill: muted, caption)
  ]),
)

#report.counted

#for (place, section) in report.sections.enumerate() {
  if place == 1 and report.sections.at(0).exhibits != () { pagebreak(weak: true) }
  heading(level: 1, section.title)
  if section.lead != "" { block(sticky: section.exhibits != (), text(fill: muted, section.lead)) }
  for exhibit in section.exhibits { if exhibit.finding { finding(exhibit) } else { point(exhibit) } }
  if section.notes != () {
    block(width: 100%, fill: rgb("#fdf5e9"), inset: 8pt, radius: 4pt, list(..section.notes))
  }
}
