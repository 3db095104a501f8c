//! A grid of straight lines, which become box-drawing characters.

pub struct Rails {
    width: usize,
    joints: Vec<Joint>,
}

#[derive(Clone, Copy)]
pub struct Stroke {
    pub heavy: bool,
    pub dashed: bool,
}

pub struct Cell {
    pub glyph: char,
    #[cfg_attr(not(feature = "command"), expect(dead_code))]
    pub heavy: bool,
}

#[derive(Clone, Copy, Default)]
struct Joint {
    /// Up, down, left and right.
    arms: [Option<Stroke>; 4],
    arrow: bool,
}

impl Rails {
    pub fn new(width: usize, height: usize) -> Self {
        Self { width, joints: vec![Joint::default(); width * height] }
    }

    /// Between two places, as `(column, row)`, that share a column or a row.
    pub fn line(&mut self, from: (usize, usize), to: (usize, usize), stroke: Stroke) {
        let (step, back, on) = if from.0 == to.0 { (self.width, 0, 1) } else { (1, 2, 3) };
        let (from, to) = (self.index(from), self.index(to));
        for at in (from.min(to)..from.max(to)).step_by(step) {
            for (joint, arm) in [(at, on), (at + step, back)] {
                let arm = self.joints[joint].arms[arm].get_or_insert(stroke);
                (arm.heavy, arm.dashed) = (arm.heavy || stroke.heavy, arm.dashed && stroke.dashed);
            }
        }
    }

    /// Puts an arrowhead, which points right.
    pub fn point(&mut self, at: (usize, usize)) {
        let index = self.index(at);
        self.joints[index].arrow = true;
    }

    pub fn row(&self, row: usize) -> impl Iterator<Item = Cell> {
        self.joints[row * self.width..][..self.width].iter().map(Joint::cell)
    }

    fn index(&self, (column, row): (usize, usize)) -> usize {
        row * self.width + column
    }
}

impl Joint {
    /// Each list of glyphs is indexed by one bit for each of the arms that may be heavy.
    fn cell(&self) -> Cell {
        let dashed = self.arms.iter().flatten().all(|arm| arm.dashed);
        let (glyphs, arms): (&str, &[Stroke]) = match self.arms {
            _ if self.arrow => ("▸", &[]),
            [Some(up), _, Some(left), Some(_)] => ("┼╂┿╋", &[up, left]),
            [Some(up), Some(down), Some(left), _] => ("┤┦┧┨┥┩┪┫", &[up, down, left]),
            [Some(up), Some(down), _, Some(right)] => ("├┞┟┠┝┡┢┣", &[up, down, right]),
            [Some(up), _, Some(left), _] => ("╯┚┙┛", &[up, left]),
            [Some(up), _, _, Some(right)] => ("╰┖┕┗", &[up, right]),
            [_, Some(down), _, Some(right)] => ("╭┎┍┏", &[down, right]),
            [Some(up), ..] if dashed => ("┆┇", &[up]),
            [Some(up), Some(down), ..] => ("│╿╽┃", &[up, down]),
            [.., Some(left), _] => (if dashed { "┄┅" } else { "─━" }, &[left]),
            _ => (" ", &[]),
        };
        let index = arms.iter().rfold(0, |index, arm| 2 * index + usize::from(arm.heavy));
        let heavy = self.arms.iter().flatten().any(|arm| arm.heavy);
        Cell { glyph: glyphs.chars().nth(index).unwrap_or(' '), heavy }
    }
}
