// Everything in `report` is a string, which typst shows as it is and never evaluates.
#let report = json(bytes(sys.inputs.report))
#let ink = rgb("#1F2933")
#let muted = rgb("#5B6573")
#let accent = rgb("#0B6B62")
#let amber = rgb("#A85A0A")
#let hairline = 0.4pt + rgb("#D5DAE1")

#set document(title: report.title, date: none)
#set text(font: sys.inputs.font, size: 9.5pt, fill: ink)
#set par(leading: 0.62em, spacing: 1.05em)
#set page(
  paper: "a4",
  margin: (x: 2.1cm, top: 2.1cm, bottom: 2.3cm),
  footer: context {
    set text(size: 7.5pt, fill: muted)
    let letters = report.title.clusters()
    let title = if letters.len() > 70 { letters.slice(0, 70).join() + "…" } else { report.title }
    grid(
      columns: (1fr, auto),
      gutter: 2em,
      (title, report.kind, ..report.marks).join(" · "),
      counter(page).display((page, last) => [Page #page of #last], both: true),
    )
  },
)
#set heading(numbering: (..levels) => if levels.pos().len() == 1 { numbering("1", ..levels) })
#show heading.where(level: 1): set text(size: 13pt, fill: accent)
#show heading.where(level: 1): set block(above: 1.9em, below: 0.9em)
#show heading.where(level: 2): it => block(
  above: 1.6em,
  below: 0.8em,
  sticky: true,
  text(size: 10.5pt, it.body),
)
// A long name without spaces may break anywhere, so that it cannot run over the margin.
#let anywhere(word) = word.text.clusters().join(box())
#show regex("[!-~]{60,}"): anywhere

// A pseudonym must not break at its hyphen, or nobody could search for it.
#show regex("P-[A-Z2-7]{8}"): box

#let caption(part) = text(size: 8.5pt)[#strong(part.label) #text(fill: muted, part.caption)]

#let draw-table(part) = {
  let cell(column, words) = {
    let from = part.breaks.at(column)
    if from == 0 { return words }
    show regex("\\S{" + str(from) + ",}"): anywhere
    words
  }
  let row(texts) = texts.enumerate().map(pair => cell(..pair))
  set text(size: part.size * 1pt)
  set par(leading: 0.5em)
  set table.cell(breakable: part.cells.flatten().any(cell => cell.len() > 600))
  block(above: 1.5em, below: 1.5em, breakable: not part.short, {
    block(sticky: true, below: 0.7em, caption(part))
    table(
      columns: part.widths.map(width => width * 1fr),
      align: (x, y) => if part.numeric.at(x) { right } else { left },
      inset: (x: part.padding * 1pt, y: 4pt),
      stroke: (x, y) => (top: if y <= 1 { 0.7pt + ink } else { hairline }),
      table.header(..row(part.headings).map(strong)),
      ..part.cells.map(row).flatten(),
      table.hline(stroke: 0.7pt + ink),
    )
  })
}

#let draw-figure(part) = block(above: 1.4em, below: 1.5em, breakable: false, layout(space => {
  let chart(..size) = image(bytes(part.svg), format: "svg", alt: part.caption, ..size)
  let natural = measure(chart())
  let scale = calc.min(0.93 * space.width / natural.width, 21cm / natural.height)
  align(center, chart(width: natural.width * scale))
  block(above: 0.6em, caption(part))
}))

#let shaded(fill, body, ..style) = block(width: 100%, inset: 8pt, fill: fill, ..style, body)

#let draw = (
  plain: part => par(part.text),
  lead: part => par(text(size: 11pt, part.text)),
  note: part => par(text(size: 8.5pt, fill: muted, part.text)),
  heading: part => heading(level: 2, part.text),
  warning: part => shaded(rgb("#FDF1E3"), part.text, stroke: (left: 2.5pt + amber)),
  listing: part => shaded(
    rgb("#F4F6F8"),
    text(font: "DejaVu Sans Mono", size: 7.5pt, part.text),
    breakable: part.text.split("\n").len() > 40,
  ),
  table: draw-table,
  figure: draw-figure,
)

#text(size: 10pt, fill: accent, weight: "bold", report.kind)
#block(above: 0.9em, below: 1em, text(size: 20pt, weight: "bold", report.title))
#text(fill: muted, report.byline)
#for mark in report.marks {
  h(0.7em)
  box(inset: (x: 4pt), outset: (y: 3pt), radius: 2pt, stroke: 0.6pt + amber, text(
    size: 8.5pt,
    weight: "bold",
    fill: amber,
    mark,
  ))
}
#line(length: 100%, stroke: 1pt + accent)

#if sys.inputs.warning != "" { (draw.warning)((text: sys.inputs.warning)) }

#for section in report.sections {
  heading(section.title)
  for (place, part) in section.blocks.enumerate() {
    let drawn = draw.at(part.kind)(part)
    let next = section.blocks.at(place + 1, default: part)
    // A warning or a paragraph stays on the page of what it introduces.
    let introduces = part.kind == "warning" or (part.kind in ("plain", "lead") and "label" in next)
    if introduces { block(sticky: true, drawn) } else { drawn }
  }
}
