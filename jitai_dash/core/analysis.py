"""An analysis of treatment effects: the study file's [effects]."""

from jitai_dash.core.section import Names, Section


class Analysis(Section):
    moderators: Names = ()
    controls: Names = ()
