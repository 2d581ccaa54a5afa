# The files that a page carries within it.
headroom_embed(render tools/render/embedded_assets.h AssetFile EmbeddedAssets
               tools/render/assets/*.* tools/render/assets/live/*
               tools/render/assets/vendor/*/*)
